<!-- An xArm7 on a bench. Joint origins and ranges are UFACTORY's published kinematics; shapes and masses are our own. -->
<mujoco model="xarm7">
  <compiler angle="radian"/>
  <option timestep="0.004" integrator="implicitfast" cone="elliptic"/>
  <statistic extent="1" center="0.3 0 0.2"/>
  <visual>
    <!-- Few facets and no multisampling keep a software render near 2 ms. -->
    <quality offsamples="0" shadowsize="0" numslices="12" numstacks="4" numquads="1"/>
    <global offwidth="84" offheight="84"/>
    <map znear="0.05" zfar="30"/>
    <headlight ambient=".42 .42 .42" diffuse=".25 .25 .25" specular="0 0 0"/>
  </visual>
  <asset>
    <material name="shell" rgba=".96 .96 .97 1" specular="0"/>
    <material name="steel" rgba=".55 .57 .6 1" specular="0"/>
    <material name="black" rgba=".09 .09 .1 1" specular="0"/>
  </asset>
  <default>
    <default class="arm">
      <joint axis="0 0 1" armature="0.2" damping="1"/>
      <!-- The arm touches the bench and the objects, not itself. -->
      <geom type="capsule" material="shell" density="900" contype="2" conaffinity="1"/>
      <position kp="6000" kv="90" forcerange="-50 50"/>
      <default class="trim">
        <geom type="cylinder" material="steel" density="0" contype="0" conaffinity="0"/>
      </default>
      <default class="finger">
        <joint type="slide" range="0 0.042" armature="0.1" damping="20"/>
        <geom type="box" material="black" friction=".3"/>
      </default>
    </default>
  </default>
  <worldbody>
    <light directional="true" dir="-.3 .2 -1" diffuse=".42 .42 .42" specular="0 0 0" castshadow="false"/>
    <camera name="camera"/>
    <geom name="floor" type="box" pos="0 0 -.63" size="12 12 .05" rgba=".2 .3 .3 1" contype="0" conaffinity="0"/>
    <geom name="bench" type="box" pos=".35 0 -.025" size=".5 .45 .025" rgba=".8 .72 .6 1" friction=".4"/>
    <geom name="plate" type="box" pos="0 0 .001" size=".1 .1 .001" material="steel" contype="0" conaffinity="0"/>
    <body name="link_base" childclass="arm">
      <geom type="cylinder" fromto="0 0 .003 0 0 .15" size=".06"/>
      <geom class="trim" fromto="0 0 .15 0 0 .16" size=".056"/>
      <body name="link1" pos="0 0 .267" gravcomp="1">
        <joint name="joint1" range="-3.11 3.11"/>
        <geom type="cylinder" fromto="0 0 -.107 0 0 -.02" size=".056"/>
        <geom fromto="0 -.02 0 0 .02 0" size=".056"/>
        <body name="link2" euler="-1.5708 0 0" gravcomp="1">
          <joint name="joint2" range="-2.059 2.0944"/>
          <geom class="trim" fromto="0 0 .02 0 0 .095" size=".047"/>
          <geom fromto="0 0 .06 0 -.15 0" size=".048"/>
          <body name="link3" pos="0 -.293 0" euler="1.5708 0 0" gravcomp="1">
            <joint name="joint3" range="-3.11 3.11"/>
            <geom class="trim" fromto="0 0 -.115 0 0 -.105" size=".05"/>
            <geom fromto="0 0 -.11 .0525 0 0" size=".046"/>
            <body name="link4" pos=".0525 0 0" euler="1.5708 0 0" gravcomp="1">
              <joint name="joint4" range="-0.11 3.11"/>
              <geom class="trim" fromto="0 0 -.052 0 0 .085" size=".04"/>
              <geom fromto="0 0 .05 .0775 -.08 .01" size=".042"/>
              <geom fromto=".0775 -.08 .01 .0775 -.17 0" size=".04"/>
              <body name="link5" pos=".0775 -.3425 0" euler="1.5708 0 0" gravcomp="1">
                <joint name="joint5" range="-3.11 3.11"/>
                <geom class="trim" fromto="0 0 -.17 0 0 -.16" size=".042"/>
                <geom fromto="0 0 -.15 0 .035 0" size=".036"/>
                <body name="link6" euler="1.5708 0 0" gravcomp="1">
                  <joint name="joint6" range="-1.69297 3.11"/>
                  <geom class="trim" fromto="0 0 -.075 0 0 .035" size=".032"/>
                  <geom fromto="0 0 0 .076 0 0" size=".037"/>
                  <geom type="cylinder" fromto=".076 0 0 .076 .07 0" size=".039"/>
                  <body name="link7" pos=".076 .097 0" euler="-1.5708 0 0" gravcomp="1">
                    <joint name="joint7" range="-3.11 3.11"/>
                    <site name="flange" group="4"/>
                    <site name="tcp" pos="0 0 .172" group="4"/>
                    <geom class="trim" fromto="0 0 -.027 0 0 0" size=".037"/>
                    <geom name="gripper" type="cylinder" fromto="0 0 0 0 0 .06" size=".036"/>
                    <geom type="box" pos="0 0 .074" size=".02 .052 .014" material="black"/>
                    <body name="left_finger" childclass="finger" gravcomp="1">
                      <joint name="left_finger" axis="0 1 0"/>
                      <geom pos="0 .008 .13" size=".014 .008 .042"/>
                    </body>
                    <body name="right_finger" childclass="finger" gravcomp="1">
                      <joint name="right_finger" axis="0 -1 0"/>
                      <geom pos="0 -.008 .13" size=".014 .008 .042"/>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="goal" mocap="true"/>
  </worldbody>
  <equality>
    <joint joint1="left_finger" joint2="right_finger"/>
  </equality>
  <actuator>
    <position class="arm" joint="joint1"/>
    <position class="arm" joint="joint2"/>
    <position class="arm" joint="joint3" forcerange="-30 30"/>
    <position class="arm" joint="joint4" forcerange="-30 30"/>
    <position class="arm" joint="joint5" forcerange="-30 30"/>
    <position class="arm" joint="joint6" forcerange="-20 20"/>
    <position class="arm" joint="joint7" forcerange="-20 20"/>
    <position name="gripper" joint="left_finger" kp="2000" ctrlrange="0 0.042" forcerange="-30 30"/>
  </actuator>
</mujoco>
