apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: racewatch
spec:
  template:
    spec:
      serviceAccountName: racewatch
      hostPID: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      # A labelled pod may be on any node, however it is tainted.
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: racewatch
          imagePullPolicy: IfNotPresent
          command: [racewatch, agent, --config, /etc/racewatch/agent.yaml]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: http
              containerPort: 9466
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 30
            timeoutSeconds: 10
          # No CPU limit: the agent keeps its own budget, and throttling would delay the threads
          # that protect the targets.
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              # docs/containers.md says what each is for.
              add:
                - BPF
                - PERFMON
                - SYS_PTRACE
                - DAC_READ_SEARCH
                - CHECKPOINT_RESTORE
                - SETUID
                - SETGID
                - SYS_NICE
                - IPC_LOCK
                - SYS_RESOURCE
            # The runtimes' default profiles differ in whether they allow bpf, perf_event_open
            # and tracing a process of another container.
            seccompProfile:
              type: Unconfined
            appArmorProfile:
              type: Unconfined
          volumeMounts:
            - {name: config, mountPath: /etc/racewatch, readOnly: true}
            - {name: token, mountPath: /run/secrets/racewatch, readOnly: true}
            - {name: state, mountPath: /var/lib/racewatch}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: tracefs, mountPath: /sys/kernel/tracing, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: racewatch
        - name: token
          secret:
            secretName: racewatch-token
            defaultMode: 0400
        # On the node, so that races and coverage outlast the pod.
        - name: state
          hostPath:
            path: /var/lib/racewatch-daemonset
            type: DirectoryOrCreate
        # For a target's memory limit and CPU quota, and whether it is frozen.
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        # For the stacks that created a native program's threads.
        - name: tracefs
          hostPath:
            path: /sys/kernel/tracing
            type: Directory
