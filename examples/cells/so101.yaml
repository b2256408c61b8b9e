# An SO-101 under ros2_so_arm's so_arm101_description, on Jazzy. ur5e.yaml explains the keys.
# Five joints cannot give every turn: the tool's place comes first, and it turns as nearly as it can.
format_version: 1

camera:
  source: /dev/video0

arm:
  driver: trajectory
  tool_link: gripper_frame_link   # its driver tells no tool pose, so check robot/state against a ruler in a dry run

  # MEASURE YOUR OWN: the floor must clear the bench.
  low_m: [0.14, -0.12, 0.01]
  high_m: [0.26, 0.12, 0.08]
  home_m: [0.2, 0.0, 0.05]
  lag_s: 0.12             # assumed: its servos are slower than an industrial arm's

  gripper: true
  gripper_interface: parallel_gripper_command
  gripper_open: 1.0
  gripper_closed: 0.0
