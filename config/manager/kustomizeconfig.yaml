# Makes `images:`, here or in any overlay, rewrite the agent's image along with the container's.
images:
  - kind: Deployment
    path: spec/template/metadata/annotations/agent-image
