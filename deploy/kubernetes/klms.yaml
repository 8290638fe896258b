apiVersion: apps/v1
kind: Deployment
metadata:
  name: klms
spec:
  replicas: 3
  strategy:
    # A machine has one media port, so the old pod must leave before the new one can start there.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: klms}
  template:
    metadata:
      labels: {app: klms}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      enableServiceLinks: false # they would set KLMS_ variables
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45 # longer than the drain
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: klms
          image: klms
          env:
            - {name: KLMS_PUBLIC_URL, value: "https://voice.example.org"}
            # Audio goes straight to this pod's machine, never through the Service. Where clients
            # cannot reach the machine at this address, see docs/cluster.md.
            - name: KLMS_ADVERTISE
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            - name: KLMS_SECRET
              valueFrom:
                secretKeyRef: {name: klms, key: secret}
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: klms, key: nats-token}
            - {name: KLMS_NATS, value: "nats://$(NATS_TOKEN)@klms-nats:4222"}
            - {name: KLMS_TRUSTED_PROXY, value: 10.0.0.0/8} # the ingress controller's pods
            - {name: KLMS_METRICS_LISTEN, value: ":9090"}
          ports:
            - {name: http, containerPort: 8080}
            - {name: media-udp, containerPort: 8081, hostPort: 8081, protocol: UDP}
            - {name: media-tcp, containerPort: 8081, hostPort: 8081, protocol: TCP}
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources: # no CPU limit: throttling is heard as gaps
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: klms
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: klms}
---
apiVersion: v1
kind: Service
metadata:
  name: klms
spec:
  selector: {app: klms}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: klms
spec:
  tls:
    - {hosts: [voice.example.org], secretName: klms-tls}
  rules:
    - host: voice.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: klms, port: {name: http}}
