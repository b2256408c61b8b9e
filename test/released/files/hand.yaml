# The stand-in's Shadow hand, on the four-joint arm of adroit-door.
camera:
  source: /image_raw
  reliable: true
joints:
  preset: shadow_right
  map:    # the door's policy aims past these joints' stops, to push harder
    ARTz: {name: ARTz, topic: /arm_controller/joint_trajectory, low: -0.75, high: 1.25}
    ARRx: {name: ARRx, topic: /arm_controller/joint_trajectory, low: -1.875, high: 1.875}
    ARRy: {name: ARRy, topic: /arm_controller/joint_trajectory, low: -1.875, high: 1.875}
    ARRz: {name: ARRz, topic: /arm_controller/joint_trajectory, low: -2.5, high: 5.0}
  # The simulated policies move far faster than a real hand should.
  speed_per_s: 50
  acceleration_per_s2: 5000
  slow_per_s: 2
