- says: The proxy requests CPU, and opens each listener's port
  jq: '.proxy.resources.requests.cpu != null and (.ports | map([.port, .protocol])) - (.proxy.ports | map([.containerPort, .protocol])) == []'
- says: Each listener has an entry point
  jq: '(.ports | map("--entryPoints.\(.name).address=:\(.port)/tcp")) - .proxy.args == []'
- says: It reads the Gateway API
  jq: '.proxy.args | any(. == "--providers.kubernetesgateway")'
- says: It reads no CRDs of its own, and calls nobody
  jq: '.proxy.args | any(test("kubernetescrd|(checknewversion|sendanonymoususage)(=true)?$"; "i")) | not'
- says: It waits for experimental kinds only where they are served
  jq: '(.proxy.args | any(. == "--providers.kubernetesgateway.experimentalchannel=true")) == (.cell.channel == "experimental")'
