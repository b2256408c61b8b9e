# A RealSense and an xArm7 under MoveIt Servo. Commented keys show their defaults.
format_version: 1

camera:
  # An Image topic, a CompressedImage topic ending in /compressed, /dev/video0, a URL or a video file.
  source: /camera/camera/color/image_raw
  reliable: true          # this driver publishes reliably; best effort would lose large frames
  # info_topic: ""        # a CameraInfo topic to undistort by. Use it only if the model's footage did
  # crop: {left_px: 80, top_px: 0, width_px: 480, height_px: 480}   # left out, the centre is used
  # skip_frames: 15       # while the exposure settles
  # delay_s: 0.05         # from capture to arrival; used only when the driver's stamps are not sound
  # encoding: ""          # instead of a label that is wrong
  # unlabelled_order: bgr # of 8UC3 and 8UC4

arm:
  driver: servo           # or sdk, with `ip: 192.168.1.200`. Never run both at once
  # The box that the tool may enter, in the base frame. MEASURE YOUR OWN: the floor must clear the bench.
  low_m: [0.2, -0.3, 0.05]
  high_m: [0.6, 0.3, 0.3]
  home_m: [0.25, 0.0, 0.1]
  # reach_m: 0.7          # from the base
  # speed_m_s: 0.1
  # acceleration_m_s2: 1.0
  # slow_m_s: 0.08        # for homing, and while the view is shifted
  # probe_radius_m: 0.03  # of the circle that `hold` moves in; 0 holds quite still
  # lag_s: 0.07           # from a command to the motion, unless more is measured
  # tool_m: [0, 0, 0.172] # from the flange to the tool's point
  # gripper: false
  # home_opens_gripper: false
  # make: xarm7           # for any other arm, or to turn the tool, see ur5e.yaml
  # servo_node: /servo_server
  # frame_id: link_base
  # max_boost: 5          # Servo gives only a part of the speed that it is sent. A twist is raised by at most this factor
  # joint_prefix: ""      # also goes before the defaults of the next three, as in /L_xarm/joint_states
  # joint_states_topic: /xarm/joint_states
  # robot_states_topic: /xarm/robot_states   # "" goes without, and so without the emergency stop's fault
  # gripper_action: /xarm_gripper/gripper_action

gamepad:                  # for `movie-ros collect`
  # layout: xbox_wired    # or xbox_wireless, or game_controller for game_controller_node
  # topic: collect/joy

safety:
  # timeout_s: 0.17       # a frame, state or action older than this latches a fault
  when_view_shifted: slow # continue, slow or hold
