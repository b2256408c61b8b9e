"""A MuJoCo cell behind the interfaces of real hardware, to rehearse `robot.launch.py` on."""
