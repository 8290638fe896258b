# One NATS server, which stores nothing. While it restarts, people hear only those on their own node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: klms-nats
spec:
  strategy: {type: Recreate} # two servers at once would split the rooms
  selector:
    matchLabels: {app: klms-nats}
  template:
    metadata:
      labels: {app: klms-nats}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          image: nats:2
          args: [--auth, $(NATS_TOKEN)]
          env:
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: klms, key: nats-token}
          ports:
            - {name: client, containerPort: 4222}
          readinessProbe:
            tcpSocket: {port: client}
            periodSeconds: 2
          resources:
            requests: {cpu: 250m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: klms-nats
spec:
  selector: {app: klms-nats}
  ports:
    - {name: client, port: 4222}
