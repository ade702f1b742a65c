apiVersion: batch/v1
kind: Job
metadata:
  name: dbso-coordinator
spec:
  # A new pod resumes the run from the volume.
  backoffLimit: 5
  template:
    metadata:
      labels:
        app.kubernetes.io/component: coordinator
    spec:
      containers:
        - name: dbso
          image: dbso
          args:
            - coordinator
            - --config=/settings/search.toml
            - --credentials=/secrets/credentials.toml
            - --out=run
            - --listen=0.0.0.0:7400
            - --advertise=dbso-coordinator:7400
            - --dashboard=0.0.0.0:7401
          workingDir: /volume
          ports:
            - { name: workers, containerPort: 7400 }
            - { name: page, containerPort: 7401 }
          # The coordinator listens only once it has read the data; allow half an hour.
          startupProbe:
            httpGet: &health { path: /healthz, port: page }
            periodSeconds: 2
            failureThreshold: 900
          readinessProbe:
            httpGet: *health
            timeoutSeconds: 5
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 2Gi }
            limits: { cpu: "2", memory: 2Gi }
          volumeMounts:
            - { name: volume, mountPath: /volume }
            - { name: settings, mountPath: /settings, readOnly: true }
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: volume
          persistentVolumeClaim: { claimName: dbso }
        - name: settings
          configMap: { name: dbso-settings }
        - name: secrets
          secret: { secretName: dbso-credentials, defaultMode: 0440 }
