# A UR5e under ur_robot_driver, with a Robotiq 2F-85. It needs no MoveIt.
# realsense_xarm7.yaml explains the camera and the other keys. Commented keys show their defaults.
format_version: 1

camera:
  source: /camera/camera/color/image_raw
  reliable: true

arm:
  driver: trajectory      # or servo, for MoveIt Servo
  # Before 2026 the driver had /scaled_joint_trajectory_controller/joint_trajectory
  # trajectory_topic: /joint_trajectory_controller/joint_trajectory
  # joint_states_topic: /joint_states

  tool_link: tool0        # a link of the URDF. This key is what says that the arm is no xArm7
  tool_m: [0, 0, 0.15]    # from that link to the point between the fingers. MEASURE YOUR OWN
  # frame_id: base_link   # the link that all places are measured from
  # urdf: ""              # a file, if the driver does not publish one
  # description_topic: /robot_description
  tool_pose_topic: /tcp_pose_broadcaster/pose   # the pendant's TCP must be tool0, or the point above

  # The box that the tool may enter. MEASURE YOUR OWN: the floor must clear the bench.
  low_m: [0.3, -0.3, 0.05]
  high_m: [0.65, 0.3, 0.35]
  home_m: [0.4, 0.0, 0.2]
  home_rpy_rad: [3.1416, 0, 0]   # pointing down. Left out, the tool keeps the orientation that it is enabled with
  # max_turn_rad: 1.0     # from that orientation
  # turn_rad_s: 0.5
  # turn_rad_s2: 4.0
  # joint_speed_rad_s: 1.0   # or the URDF's limit, if that is lower
  # joint_margin_rad: 0.12   # how far each joint stays from its limits

  gripper: true
  # home_opens_gripper: false   # true lets go as it sets off, so that each job begins open
  gripper_interface: parallel_gripper_command   # on Humble it is gripper_command
  gripper_action: /robotiq_gripper_controller/gripper_cmd
  gripper_joint: robotiq_85_left_knuckle_joint
  gripper_open: 0.0
  gripper_closed: 0.7929
  # gripper_effort: 0     # 0 leaves it to the gripper
  # gripper_states_topic: ""   # if that joint does not come with the arm's
  # gripper_topic: /gripper_controller/joint_trajectory   # for gripper_interface trajectory
