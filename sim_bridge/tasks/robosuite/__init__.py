"""robosuite's Door and Lift, with its Panda, controller, starts, rewards and `agentview` camera."""
