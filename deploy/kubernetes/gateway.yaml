apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockgate
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: lockgate }
  template:
    metadata:
      labels: { app.kubernetes.io/name: lockgate }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # More than `shutdown.notice` and `shutdown.drain` together, with time to close the log.
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: lockgate }
      containers:
        - name: lockgate
          image: lockgate
          env:
            - { name: TLS_DIR, value: /etc/lockgate-tls }
          envFrom:
            - secretRef: { name: lockgate }
          ports:
            - { name: agents, containerPort: 8470 }
            - { name: admin, containerPort: 8471 }
          startupProbe:
            httpGet: { path: /healthz, port: agents, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: agents, scheme: HTTPS }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: agents, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/lockgate, readOnly: true }
            - { name: tls, mountPath: /etc/lockgate-tls, readOnly: true }
            - { name: mark, mountPath: /var/lib/lockgate }
      volumes:
        - name: mark
          emptyDir: {}
        - name: config
          configMap: { name: lockgate }
        - name: tls
          secret: { secretName: lockgate-tls, defaultMode: 288 } # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: lockgate
spec:
  selector: { app.kubernetes.io/name: lockgate }
  ports:
    - { name: agents, port: 443, targetPort: agents }
---
apiVersion: v1
kind: Service
metadata:
  name: lockgate-admin
spec:
  # No pod is ready while a store that went back waits for an admin.
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: lockgate }
  ports:
    - { name: admin, port: 443, targetPort: admin }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lockgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: lockgate }
