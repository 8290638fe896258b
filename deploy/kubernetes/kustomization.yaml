# Set the image here and the host name in klms.yaml, make the secret as docs/cluster.md shows, and then:
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - klms.yaml
  - nats.yaml
images:
  - name: klms
    newName: registry.example.org/klms
    newTag: latest
