<?xml version="1.0" encoding="UTF-8"?>
<!-- The thread that runs on each CPU, in any trace with sched_switch. -->
<tmfxml>
  <stateProvider id="active_thread" version="1">
    <eventHandler eventName="sched_switch">
      <stateChange>
        <if>
          <condition>
            <field name="next_tid" />
            <stateValue type="int" value="0" />
          </condition>
        </if>
        <then>
          <stateAttribute type="eventField" value="cpu" />
          <stateValue type="null" />
        </then>
        <else>
          <stateAttribute type="eventField" value="cpu" />
          <stateValue type="eventField" value="next_tid" forcedType="string" />
        </else>
      </stateChange>
    </eventHandler>
  </stateProvider>
</tmfxml>
