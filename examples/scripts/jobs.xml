<?xml version="1.0" encoding="UTF-8"?>
<!-- Three analyses of jobs.txt, and two views. -->
<tmfxml>
  <!-- How many items wait in each queue. -->
  <stateProvider id="jobs.queues" version="1">
    <head>
      <traceType id="ftrace-text" />
      <label value="Queues" />
    </head>
    <location id="Queue">
      <stateAttribute type="constant" value="Queues" />
      <stateAttribute type="eventField" value="queue" />
    </location>
    <eventHandler eventName="queue_put">
      <stateChange>
        <stateAttribute type="location" value="Queue" />
        <stateValue type="int" value="1" increment="true" />
      </stateChange>
    </eventHandler>
    <eventHandler eventName="queue_take">
      <stateChange>
        <stateAttribute type="location" value="Queue" />
        <stateValue type="int" value="-1" increment="true" />
      </stateChange>
    </eventHandler>
  </stateProvider>

  <timeGraphView id="jobs.queues.states">
    <head>
      <analysis id="jobs.queues" />
      <label value="Backlog" />
    </head>
    <definedValue name="Empty" value="0" color="#5cb85c" />
    <entry path="Queues/*">
      <display type="self" />
    </entry>
  </timeGraphView>

  <xyView id="jobs.queues.chart">
    <head>
      <analysis id="jobs.queues" />
      <label value="Depth" />
    </head>
    <entry path="Queues/*">
      <display type="self" />
    </entry>
  </xyView>

  <!-- A segment for each item, from when it is put until it is taken. -->
  <pattern id="jobs.waits" version="1">
    <head>
      <traceType id="ftrace-text" />
      <label value="Time in queue" />
    </head>
    <patternHandler>
      <test id="same_item">
        <if>
          <condition>
            <stateAttribute type="constant" value="#CurrentScenario" />
            <stateAttribute type="constant" value="item" />
            <stateValue type="eventField" value="item" />
          </condition>
        </if>
      </test>
      <action id="remember">
        <stateChange>
          <stateAttribute type="constant" value="#CurrentScenario" />
          <stateAttribute type="constant" value="item" />
          <stateValue type="eventField" value="item" />
        </stateChange>
      </action>
      <action id="report">
        <segment>
          <segType>
            <segName><stateValue type="eventField" value="queue" /></segName>
          </segType>
          <segContent>
            <segField name="item" type="long"><stateValue type="eventField" value="item" /></segField>
            <segField name="taker" type="long"><stateValue type="eventField" value="tid" /></segField>
          </segContent>
        </segment>
      </action>
      <fsm id="item">
        <state id="new">
          <transition event="queue_put" target="waiting" action="remember" />
        </state>
        <state id="waiting">
          <transition event="queue_take" cond="same_item" target="taken" action="report" />
        </state>
        <final id="taken" />
      </fsm>
    </patternHandler>
  </pattern>

  <!-- A call stack for each thread. -->
  <callstack id="jobs.stacks">
    <callstackGroup>
      <level path="Threads/*" />
      <thread level="0" />
    </callstackGroup>
    <stateProvider id="jobs.stacks.provider" version="1">
      <head>
        <traceType id="ftrace-text" />
        <label value="Jobs" />
      </head>
      <location id="Stack">
        <stateAttribute type="constant" value="Threads" />
        <stateAttribute type="eventField" value="tid" />
        <stateAttribute type="constant" value="CallStack" />
      </location>
      <eventHandler eventName="job_begin">
        <stateChange>
          <stateAttribute type="location" value="Stack" />
          <stateValue type="eventField" value="name" stack="push" />
        </stateChange>
      </eventHandler>
      <eventHandler eventName="job_end">
        <stateChange>
          <stateAttribute type="location" value="Stack" />
          <stateValue type="null" stack="pop" />
        </stateChange>
      </eventHandler>
    </stateProvider>
  </callstack>
</tmfxml>
