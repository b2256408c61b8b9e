# A Franka FR3 with its hand, under franka_ros2's franka_fr3_moveit_config. ur5e.yaml explains the keys.
format_version: 1

camera:
  source: /camera/camera/color/image_raw
  reliable: true

arm:
  driver: trajectory
  trajectory_topic: /fr3_arm_controller/joint_trajectory
  joint_states_topic: /franka/joint_states   # /joint_states is a 30 Hz relay that hides a dead driver
  frame_id: fr3_link0
  tool_link: fr3_hand_tcp
  tool_pose_topic: /franka_robot_state_broadcaster/current_pose

  # MEASURE YOUR OWN: the floor must clear the bench.
  low_m: [0.35, -0.3, 0.03]
  high_m: [0.65, 0.3, 0.4]
  home_m: [0.4, 0.0, 0.2]
  home_rpy_rad: [3.1416, 0, 0]

  gripper: true
  gripper_action: /franka_gripper/gripper_action
  gripper_states_topic: /franka_gripper/joint_states
  gripper_joint: fr3_finger_joint1
  gripper_open: 0.039     # of one finger, in metres. The hand aborts a goal past its measured width
  gripper_closed: 0.0
  gripper_effort: 20      # in newtons. The hand grasps with this force, so 0 would hold nothing
