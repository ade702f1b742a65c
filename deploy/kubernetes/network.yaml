apiVersion: v1
kind: Service
metadata:
  name: dbso-coordinator
spec:
  selector:
    app.kubernetes.io/name: dbso
    app.kubernetes.io/component: coordinator
  ports:
    - { name: workers, port: 7400, targetPort: workers }
    - { name: page, port: 7401, targetPort: page }
---
# Only workers may dial the coordinator. Probes and `kubectl port-forward` are not affected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dbso-coordinator
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: dbso
      app.kubernetes.io/component: coordinator
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: dbso
              app.kubernetes.io/component: worker
      ports:
        - port: workers
