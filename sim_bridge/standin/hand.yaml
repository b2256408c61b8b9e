# The stand-in's Shadow hand, on the four-joint arm of adroit-door.
camera:
  source: /image_raw
  reliable: true
joints:
  preset: shadow_right
  map:
    ARTz: {name: ARTz, topic: /arm_controller/joint_trajectory, low: -0.3, high: 0.5}
    ARRx: {name: ARRx, topic: /arm_controller/joint_trajectory, low: -0.75, high: 0.75}
    ARRy: {name: ARRy, topic: /arm_controller/joint_trajectory, low: -0.75, high: 0.75}
    ARRz: {name: ARRz, topic: /arm_controller/joint_trajectory, low: -1.0, high: 2.0}
  # The simulated policies move far faster than a real hand should.
  speed_per_s: 20
  acceleration_per_s2: 2000
  slow_per_s: 2
