# A webcam and a Shadow hand, for a model like adroit-pen. Commented keys show their defaults.
format_version: 1

camera:
  source: /dev/video0     # a /dev/v4l/by-id/ path survives being plugged in again
  width_px: 640
  height_px: 480
  rate_hz: 60
  exposure_s: 0.008       # fixed, or the picture's brightness hunts
  white_balance_k: 4600

joints:
  preset: shadow_right    # or shadow_left, or none. CHECK EVERY SIGN in a dry run
  # `map` adds joints or replaces the preset's, by the model's names. The robot's position is sign x the model's + offset.
  # map:
  #   THJ1: {name: rh_THJ2, topic: /rh_trajectory_controller/command, low: -0.698, high: 0.698, sign: -1}
  #   ARRx: {name: forearm_roll, topic: /arm_controller/joint_trajectory, low: -0.4, high: 0.4, offset: 0, home: 0, speed_per_s: 0.2}
  # state_topics: [/joint_states]   # a state channel that is no joint is read from these by its own name
  constants:              # state channels that no topic gives
    goal_direction_x: 1.0
    goal_direction_y: 0.0
    goal_direction_z: 0.0
  # speed_per_s: 1.0      # radians, or metres for a slide
  # acceleration_per_s2: 20.0
  # slow_per_s: 0.5       # for homing, and while the view is shifted
  # lag_s: 0.02           # each target's time_from_start

safety:
  when_view_shifted: slow
