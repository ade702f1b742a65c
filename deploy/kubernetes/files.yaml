# A pod for `kubectl cp` to and from the volume, since the dbso image has no tar. Delete it before
# a search starts: the volume attaches to one node at a time.
apiVersion: v1
kind: Pod
metadata:
  name: dbso-files
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: files
      image: busybox:1.37
      command: [sleep, "3600"]
      workingDir: /volume
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      resources:
        requests: { cpu: 100m, memory: 256Mi }
        limits: { cpu: "1", memory: 256Mi }
      volumeMounts:
        - { name: volume, mountPath: /volume }
  volumes:
    - name: volume
      persistentVolumeClaim: { claimName: dbso }
