# Makes `namespace:`, here or in any overlay, reach the webhooks' reference to their Service.
namespace:
  - group: admissionregistration.k8s.io
    path: webhooks/clientConfig/service/namespace
    create: true
