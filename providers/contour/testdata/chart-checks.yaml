- says: Both request CPU, and neither has a limit
  jq: '[.controller, .proxy] | all(.resources | .requests.cpu != null and .limits == null)'
- says: It elects no leader
  jq: '.controller.args | any(. == "--disable-leader-election")'
- says: It serves our Gateway
  jq: 'object("ConfigMap"; "contour").data["contour.yaml"] | fromyaml | .gateway.gatewayRef == {namespace: "gateway", name: "trueweight"}'
