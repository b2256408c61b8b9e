# The stand-in's UR5e, with the xArm's gripper and its workspace.
camera:
  source: /image_raw
  reliable: true
arm:
  driver: trajectory
  tool_link: tool0
  tool_m: [0, 0, 0.172]
  tool_pose_topic: /tcp_pose_broadcaster/pose
  home_rpy_rad: [3.1416, 0, 0]
  low_m: [0.22, -0.32, 0.005]
  high_m: [0.66, 0.32, 0.3]
  home_m: [0.28, 0.0, 0.015]
  speed_m_s: 0.35
  acceleration_m_s2: 2.0
  slow_m_s: 0.1
  joint_speed_rad_s: 2.5
