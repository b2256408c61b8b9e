# Two fixed cameras for corrector.launch.py. Each publishes NAME/corrected and NAME/view_usable.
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
