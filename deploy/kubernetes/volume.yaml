# Holds the data and the run folder.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dbso
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
