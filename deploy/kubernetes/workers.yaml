apiVersion: batch/v1
kind: Job
metadata:
  name: dbso-workers
spec:
  # The number of workers, twice.
  parallelism: 4
  completions: 4
  # A worker exits with 0 only when the search has ended, so one success ends the Job, pods that
  # never found a node included. That needs an indexed Job.
  completionMode: Indexed
  successPolicy:
    rules:
      - succeededCount: 1
  backoffLimit: 20
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      containers:
        # No probes: a worker opens no port, and the coordinator gives a silent one's trials away.
        - name: dbso
          image: dbso
          args: [worker, --join=/secrets/join.toml]
          # The worker takes one slot for each CPU of its limit.
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { cpu: "2", memory: 1Gi }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: secrets
          secret: { secretName: dbso-join, defaultMode: 0440 }
