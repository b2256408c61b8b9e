"""The camera poses that the reported results use."""

from sim_bridge.shifts import DEMO_KNOCK

# Drawn once, uniformly: azimuth ±40°, elevation and roll ±15°, pan and tilt ±6°, distance 0.85 to 1.25.
RANDOM_POSES = (
    "pose:azimuth_deg=11,elevation_deg=-7,roll_deg=-14,pan_deg=-6,tilt_deg=4,distance_scale=1.22",
    "pose:azimuth_deg=9,elevation_deg=7,roll_deg=1,pan_deg=5,tilt_deg=4,distance_scale=0.85",
    "pose:azimuth_deg=29,elevation_deg=-14,roll_deg=7,pan_deg=-4,tilt_deg=4,distance_scale=1.07",
    "pose:azimuth_deg=-16,elevation_deg=-2,roll_deg=-14,pan_deg=-5,tilt_deg=2,distance_scale=1.11",
    "pose:azimuth_deg=9,elevation_deg=-3,roll_deg=15,pan_deg=6,tilt_deg=2,distance_scale=1.11",
    "pose:azimuth_deg=15,elevation_deg=-3,roll_deg=-11,pan_deg=3,tilt_deg=0,distance_scale=0.97",
    "pose:azimuth_deg=-1,elevation_deg=12,roll_deg=13,pan_deg=-2,tilt_deg=1,distance_scale=0.98",
    "pose:azimuth_deg=8,elevation_deg=-5,roll_deg=-3,pan_deg=5,tilt_deg=-3,distance_scale=1.10",
    "pose:azimuth_deg=-33,elevation_deg=10,roll_deg=9,pan_deg=-3,tilt_deg=5,distance_scale=0.87",
    "pose:azimuth_deg=-13,elevation_deg=-10,roll_deg=-1,pan_deg=4,tilt_deg=-3,distance_scale=0.87",
    "pose:azimuth_deg=-8,elevation_deg=-9,roll_deg=-12,pan_deg=1,tilt_deg=-2,distance_scale=1.12",
    "pose:azimuth_deg=-24,elevation_deg=13,roll_deg=-4,pan_deg=-5,tilt_deg=2,distance_scale=1.22",
)
# Further round than the localiser undoes in one go. They were fixed before tuning, and never used for it.
FAR_POSES = (
    "pose:azimuth_deg=70",
    "pose:azimuth_deg=-65,elevation_deg=15",
    "pose:roll_deg=-90",
    "pose:azimuth_deg=-20,roll_deg=180",
    "pose:azimuth_deg=55,roll_deg=-45,distance_scale=1.2",
    "pose:azimuth_deg=-30,elevation_deg=35,roll_deg=40,distance_scale=1.5",
)
# About the camera's own centre.
TURNS = (
    "pose:pan_deg=10",
    "pose:pan_deg=-10",
    "pose:tilt_deg=8",
    "pose:tilt_deg=-8",
    "pose:roll_deg=30",
    "pose:roll_deg=-120",
    "fov",
    "pose:pan_deg=6,tilt_deg=-4,roll_deg=60,fov_deg=58",
)
TEN_DEGREE_TURNS = (
    "pose:pan_deg=10",
    "pose:pan_deg=-10",
    "pose:tilt_deg=10",
    "pose:tilt_deg=-10",
    "pose:roll_deg=45",
    "pose:roll_deg=180",
    "pose:pan_deg=8,tilt_deg=-6,roll_deg=-110",
    "pose:pan_deg=-7,tilt_deg=9,roll_deg=70",
)
TURNS_OUT_OF_SIGHT = ("pose:pan_deg=-15", "pose:tilt_deg=-15")  # of part of the work
TRAVELS = ("novel", "moving", "shaking")
# The demo's, and eleven that were drawn once, after tuning on others: azimuth ±60°, elevation ±25°, any roll, and a
# distance within a third.
KNOCKS = (
    DEMO_KNOCK,
    "pose:azimuth_deg=-20,elevation_deg=25,roll_deg=-80,distance_scale=0.84",
    "pose:azimuth_deg=-10,elevation_deg=15,roll_deg=-171,distance_scale=1.24",
    "pose:azimuth_deg=-44,elevation_deg=8,roll_deg=-161,distance_scale=0.81",
    "pose:azimuth_deg=-8,elevation_deg=21,roll_deg=-121,distance_scale=1.31",
    "pose:azimuth_deg=21,elevation_deg=-8,roll_deg=-145,distance_scale=1.04",
    "pose:azimuth_deg=37,elevation_deg=1,roll_deg=-96,distance_scale=1.14",
    "pose:azimuth_deg=-50,elevation_deg=11,roll_deg=-54,distance_scale=0.80",
    "pose:azimuth_deg=-53,elevation_deg=-14,roll_deg=61,distance_scale=1.07",
    "pose:azimuth_deg=-33,elevation_deg=-15,roll_deg=-62,distance_scale=1.07",
    "pose:azimuth_deg=-28,elevation_deg=24,roll_deg=55,distance_scale=0.92",
    "pose:azimuth_deg=38,elevation_deg=22,roll_deg=172,distance_scale=0.72",
)
