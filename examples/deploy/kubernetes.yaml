# A sandboxed host in each pod. docs/deploying.md says how to make the two
# Secrets and the seccomp profile that it needs, and explains each setting.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shellhost
data:
  config.yaml: |
    plugins:
      shell:
        ask: [git push]
        confine:
          # Shells run as the host's user, and could otherwise read its key.
          hide: [/etc/shellhost/tls]
          network: [registry.example.com]
        # Below the container's limit, at which the kernel kills the host too.
        eachShell: {memory: 3GiB, processes: 500}
---
# Headless, so that each pod has a name of its own: shellhost-0.shellhost.NAMESPACE.svc.
apiVersion: v1
kind: Service
metadata:
  name: shellhost
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: shellhost
  ports:
    - {name: https, port: 8443, targetPort: https}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shellhost
spec:
  replicas: 2
  serviceName: shellhost
  podManagementPolicy: Parallel
  # To replace a pod ends its shells, so the operator chooses when.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels:
      app.kubernetes.io/name: shellhost
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shellhost
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open every file in /data to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # A volume's own folder is root's, so git would refuse a repository there.
        - name: workspace
          image: registry.example.com/shellhost:1
          command: [mkdir, -p, /data/work]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          resources:
            limits: {cpu: 500m, memory: 256Mi}
          volumeMounts:
            - {name: data, mountPath: /data}
      containers:
        - name: shellhost
          image: registry.example.com/shellhost:1
          args:
            - serve
            - --http=:8443
            - --tls-cert=/etc/shellhost/tls/tls.crt
            - --tls-key=/etc/shellhost/tls/tls.key
            # Only the pod's own names: the Service's leads to any of the pods.
            - --allow-host=$(POD_NAME).shellhost.$(POD_NAMESPACE).svc
            - --allow-host=$(POD_NAME).shellhost.$(POD_NAMESPACE).svc.cluster.local
            - --config=/etc/shellhost/config.yaml
            - --workspace=/data/work
            - --log-format=json
          env:
            - name: SHELLHOST_TOKEN
              valueFrom:
                secretKeyRef: {name: shellhost-token, key: token}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - {name: XDG_CACHE_HOME, value: /cache}
            - {name: XDG_STATE_HOME, value: /data/state}
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 12
          # Both are patient: a build may take all of the CPU, and no other pod has these shells.
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 4Gi, ephemeral-storage: 2Gi}
            limits: {cpu: "2", memory: 4Gi, ephemeral-storage: 16Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            # The runtimes' default profiles deny the sandbox its namespaces and mounts.
            seccompProfile: {type: Localhost, localhostProfile: shellhost.json}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            # As a subPath, the file stays what the host read when it started.
            - {name: config, mountPath: /etc/shellhost/config.yaml, subPath: config.yaml, readOnly: true}
            - {name: tls, mountPath: /etc/shellhost/tls, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: shellhost}
        - name: tls
          secret: {secretName: shellhost-tls}
        # On the node's disk, which can bear the overlays of package stores.
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
