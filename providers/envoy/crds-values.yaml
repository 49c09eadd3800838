crds: {envoyGateway: {enabled: true}, gatewayAPI: {enabled: false}}
