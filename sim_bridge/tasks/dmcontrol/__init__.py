"""The DeepMind Control Suite's tasks, with its own physics, starts and rewards."""

# ViGMO measures sample efficiency against DrQ-v2 but gives no figures for it. These are the means of the
# curves that DrQ-v2's authors publish, over the last 50,000 of the first million frames.
DRQ_V2_RETURNS = {
    "cartpole-swingup": 863,
    "cheetah-run": 716,
    "finger-spin": 861,
    "reacher-easy": 944,
    "walker-stand": 979,
    "walker-walk": 768,
}
