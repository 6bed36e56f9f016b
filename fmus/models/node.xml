<?xml version="1.0" encoding="UTF-8"?>
<fmiTerminalsAndIcons fmiVersion="3.0">
  <Terminals>
    <Terminal name="Can" terminalKind="org.fmi-ls-bus.network-terminal" matchingRule="org.fmi-ls-bus.transceiver">
      <TerminalMemberVariable variableKind="signal" variableName="Rx_Clock" memberName="Rx_Clock"/>
      <TerminalMemberVariable variableKind="signal" variableName="Rx_Data" memberName="Rx_Data"/>
      <TerminalMemberVariable variableKind="signal" variableName="Tx_Clock" memberName="Tx_Clock"/>
      <TerminalMemberVariable variableKind="signal" variableName="Tx_Data" memberName="Tx_Data"/>
      <Terminal name="Configuration" terminalKind="org.fmi-ls-bus.network-terminal.configuration" matchingRule="bus">
        <TerminalMemberVariable variableKind="signal" variableName="BusNotifications" memberName="BusNotifications"/>
      </Terminal>
    </Terminal>
  </Terminals>
</fmiTerminalsAndIcons>
