# The stand-in's xArm, for a task that grasps.
camera:
  source: /image_raw
  reliable: true
arm:
  driver: servo
  low_m: [0.185, -0.32, 0.012]
  high_m: [0.66, 0.32, 0.3]
  home_m: [0.28, 0.0, 0.13]
  speed_m_s: 0.35
  acceleration_m_s2: 2.0
  slow_m_s: 0.1
  robot_states_topic: ""  # pip has no xarm_msgs
  gripper: true
  home_opens_gripper: true
  gripper_interface: trajectory  # nor control_msgs
  gripper_topic: /xarm_gripper_traj_controller/joint_trajectory
