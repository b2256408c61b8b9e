rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  starting_time: &id001
    nanoseconds_since_epoch: 1160000000
  duration: &id002
    nanoseconds: 160000000
  message_count: 14
  topics_with_message_count:
  - topic_metadata:
      name: /episode
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 2
  - topic_metadata:
      name: /camera/image
      type: sensor_msgs/msg/Image
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /robot/state
      type: sensor_msgs/msg/JointState
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  - topic_metadata:
      name: /robot/applied_action
      type: sensor_msgs/msg/Joy
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 4
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag_0.mcap
  files:
  - path: bag_0.mcap
    starting_time: *id001
    duration: *id002
    message_count: 14
