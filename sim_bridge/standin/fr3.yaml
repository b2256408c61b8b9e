# The stand-in's Franka FR3, with the xArm's gripper and its workspace.
camera:
  source: /image_raw
  reliable: true
arm:
  driver: trajectory
  trajectory_topic: /fr3_arm_controller/joint_trajectory
  joint_states_topic: /franka/joint_states
  frame_id: fr3_link0
  tool_link: fr3_hand
  tool_m: [0, 0, 0.172]
  tool_pose_topic: /franka_robot_state_broadcaster/current_pose
  home_rpy_rad: [3.1416, 0, 0]
  low_m: [0.345, -0.32, 0.005]
  high_m: [0.66, 0.32, 0.3]
  home_m: [0.36, 0.0, 0.015]
  speed_m_s: 0.35
  acceleration_m_s2: 2.0
  slow_m_s: 0.1
  joint_speed_rad_s: 2.5
