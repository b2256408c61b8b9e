# Two fixed cameras and a wrist camera for corrector.launch.py. Each publishes NAME/corrected and NAME/view_usable.
format_version: 1

cameras:
  left:
    source: /left/color/image_raw   # an Image topic, one ending in /compressed, /dev/video0, a URL or a video
    reference: references/left      # from this file's folder
    reliable: true                  # this driver publishes reliably
  right:
    source: /dev/video0
    reference: references/right
    width_px: 1280
    height_px: 720
    accept_approximate: true        # this camera's policy bears some parallax
  wrist:
    source: /wrist/color/image_raw
    wrist: true                     # it moves with the robot, so it passes through
