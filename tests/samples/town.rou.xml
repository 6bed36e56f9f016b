<?xml version="1.0" encoding="UTF-8"?>
<routes>
    <vType id="käfer" length="4.5" maxSpeed="12.5" speedFactor="normc(1,0.1,0.5,1.5)"/>
    <vTypeDistribution id="mix"><vType id="van" length="6" probability="0.5"/></vTypeDistribution>
    <route id="across" edges="wj je"/>
    <flow id="east" type="käfer" from="wj" to="je" begin="0" end="30" period="6.5"/>
    <trip id="one" depart="3.5" from="wj" to="je" departLane="0" departSpeed="max"/>
    <vehicle id="two" type="mix" depart="0:00:10" route="across"><stop lane="je_1" endPos="50" duration="5"/></vehicle>
    <person id="p" depart="12" departPos="10"><walk from="je" to="ej"/></person>
</routes>
