<?xml version="1.0" encoding="UTF-8"?>
<!-- A junction J with a two-way street from west to east, and a one-way street that enters from the south.

     W ==== J ==== E      The eastern arm has pavements and a crossing.
            ^
            S                                                                                                 -->
<net version="1.20">
    <location netOffset="-500000.00,-5500000.00" projParameter="+proj=utm +zone=32 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"/>
    <edge id=":J_0" function="internal"><lane id=":J_0_0" index="0" speed="13.89" length="10" shape="-5,-1.6 5,-1.6"/></edge>
    <edge id=":J_1" function="internal"><lane id=":J_1_0" index="0" speed="6" length="5" shape="0,-5 5,-1.6"/></edge>
    <edge id=":J_2" function="internal"><lane id=":J_2_0" index="0" speed="8" length="3" shape="0,-5 0,-2"/></edge>
    <edge id=":J_5" function="internal"><lane id=":J_5_0" index="0" disallow="truck" speed="7" length="6" shape="0,-2 -5,1.6"/></edge>
    <edge id=":J_3" function="internal"><lane id=":J_3_0" index="0" speed="13.89" length="10" shape="5,1.6 -5,1.6"/></edge>
    <edge id=":J_c0" function="crossing" crossingEdges="je ej"><lane id=":J_c0_0" index="0" allow="pedestrian" speed="1" length="6.4" width="4" shape="4,-3.2 4,3.2"/></edge>
    <edge id=":J_w0" function="walkingarea"><lane id=":J_w0_0" index="0" allow="pedestrian" speed="1" length="2" shape="4,-3.2 5,-5 5,-3.2"/></edge>
    <edge id=":J_w1" function="walkingarea"><lane id=":J_w1_0" index="0" allow="pedestrian" speed="1" length="2" shape="4,3.2 5,5 5,3.2"/></edge>
    <edge id="ej" from="E" to="J">
        <lane id="ej_0" index="0" allow="pedestrian" speed="13.89" length="100" width="2" shape="105,4.2 5,4.2"/>
        <lane id="ej_1" index="1" disallow="pedestrian" speed="13.89" length="100" shape="105,1.6 5,1.6"/>
    </edge>
    <edge id="je" from="J" to="E" name="Caf&#233; Street" type="highway.primary">
        <lane id="je_0" index="0" allow="pedestrian" speed="13.89" length="100" width="2" shape="5,-4.2 105,-4.2"/>
        <lane id="je_1" index="1" disallow="pedestrian" speed="13.89" length="100" changeRight="bus" shape="5,-1.6 105,-1.6"/>
    </edge>
    <edge id="jw" from="J" to="W"><lane id="jw_0" index="0" disallow="pedestrian" speed="13.89" length="100" shape="-5,1.6 -105,1.6"/></edge>
    <edge id="sj" from="S" to="J"><lane id="sj_0" index="0" disallow="pedestrian" speed="10" length="200" shape="0,-105,3 0,-5,0"/></edge>
    <edge id="wj" from="W" to="J"><lane id="wj_0" index="0" disallow="pedestrian" speed="13.89" length="100" shape="-105,-1.6 -5,-1.6"/></edge>
    <tlLogic id="lights" type="static" programID="0" offset="5">
        <phase duration="30" state="GrrGr"/>
        <phase duration="3" state="yuuyr"/>
        <phase duration="20" state="sgGrG"/>
    </tlLogic>
    <junction id="E" type="dead_end" x="105" y="0" incLanes="je_0 je_1"/>
    <junction id="J" type="traffic_light" x="0" y="0" incLanes="wj_0 sj_0 ej_0 ej_1 :J_w0_0">
        <request index="0" response="00000" foes="10110" cont="0"/>
        <request index="1" response="10001" foes="10001" cont="0"/>
        <request index="2" response="01001" foes="01001" cont="1"/>
        <request index="3" response="10000" foes="10100" cont="0"/>
        <request index="4" response="00000" foes="01011" cont="0"/>
    </junction>
    <junction id="S" type="dead_end" x="0" y="-105" incLanes=""/>
    <junction id="W" type="dead_end" x="-105" y="0" incLanes="jw_0"/>
    <junction id=":J_5_0" type="internal" x="0" y="-2" incLanes=":J_2_0 ej_1"/>
    <connection from="ej" to=":J_w1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from="ej" to="jw" fromLane="1" toLane="0" via=":J_3_0" tl="lights" linkIndex="3" dir="s" state="O"/>
    <connection from="sj" to="je" fromLane="0" toLane="1" via=":J_1_0" tl="lights" linkIndex="2" dir="r" state="o" keepClear="0"/>
    <connection from="sj" to="jw" fromLane="0" toLane="0" via=":J_2_0" tl="lights" linkIndex="1" dir="l" state="o" visibility="9"/>
    <connection from="wj" to="je" fromLane="0" toLane="1" via=":J_0_0" tl="lights" linkIndex="0" dir="s" state="O"/>
    <connection from=":J_2" to="jw" fromLane="0" toLane="0" via=":J_5_0" dir="l" state="m"/>
    <connection from=":J_5" to="jw" fromLane="0" toLane="0" dir="l" state="M"/>
    <connection from=":J_c0" to=":J_w1" fromLane="0" toLane="0" dir="s" state="M"/>
    <connection from=":J_w0" to=":J_c0" fromLane="0" toLane="0" tl="lights" linkIndex="4" dir="s" state="M"/>
    <connection from=":J_w0" to="je" fromLane="0" toLane="0" dir="s" state="M"/>
</net>
