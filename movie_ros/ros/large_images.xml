<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS publisher shares 512 KB with the other processes of its host, and larger pictures overrun that.
     This makes room for one of 1080p, and changes nothing of who can hear whom. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <!-- For when discovery is limited to this host, which turns the built-in transports off. -->
      <transport_descriptor>
        <transport_id>large_images</transport_id>
        <type>SHM</type>
        <segment_size>7000000</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_images" is_default_profile="true">
      <rtps>
        <!-- The built-in shared memory is twice this. -->
        <sendSocketBufferSize>3500000</sendSocketBufferSize>
        <userTransports>
          <transport_id>large_images</transport_id>
        </userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
