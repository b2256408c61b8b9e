# The stand-in's xArm, with the limits that the shipped models were trained under.
camera:
  source: /image_raw
  reliable: true
arm:
  driver: servo
  low_m: [0.185, -0.32, 0.005]
  high_m: [0.66, 0.32, 0.3]
  home_m: [0.25, 0.0, 0.015]
  speed_m_s: 0.35
  acceleration_m_s2: 2.0
  slow_m_s: 0.1
  robot_states_topic: ""  # pip has no xarm_msgs
