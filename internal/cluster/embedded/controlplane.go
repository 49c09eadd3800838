package embedded

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/process"
)

// ServiceRange holds the cluster's Service addresses.
const ServiceRange = "10.96.0.0/16"

const kubeconfigFile = "admin.kubeconfig"

// ControlPlane is a running API server with RBAC turned on.
type ControlPlane struct {
	// Client and the file Kubeconfig have every permission.
	Client     *kube.Client
	Kubeconfig string
}

// StartControlPlane adds etcd and the API server to the group, with their files in dir, and waits until they are ready.
func StartControlPlane(ctx context.Context, group *process.Group, installed cluster.Programs, dir string) (*ControlPlane, error) {
	ctx, cancel := group.Watch(ctx)
	defer cancel()
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return nil, err
	}
	etcdURL, peerURL := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	err = group.Start(process.Spec{Name: cluster.EtcdName, Path: installed[cluster.EtcdName].Path, Args: []string{
		"--data-dir=" + filepath.Join(dir, "etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL, "--listen-peer-urls=" + peerURL,
	}})
	if err != nil {
		return nil, err
	}

	plane, server := &ControlPlane{Kubeconfig: filepath.Join(dir, kubeconfigFile)}, "https://127.0.0.1:"+ports[2]
	if err := writeCredentials(dir, server); err != nil {
		return nil, fmt.Errorf("write the cluster's credentials: %w", err)
	}
	err = group.Start(process.Spec{Name: cluster.APIServerName, Path: installed[cluster.APIServerName].Path, Dir: dir, Args: []string{
		"--etcd-servers=" + etcdURL, "--bind-address=127.0.0.1", "--secure-port=" + ports[2],
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=" + server, "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-cluster-ip-range=" + ServiceRange,
		// Nothing reaches the API server through its Service, and Pods mount no token.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount",
		"--enable-priority-and-fairness=false",
	}, Env: []string{"GOGC=400"}}) // Large CRDs make it spend much of its start collecting garbage.
	if err != nil {
		return nil, err
	}

	if plane.Client, err = kube.Connect(net.Dialer{}, plane.Kubeconfig, ""); err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfig(plane.Client.Config)
	if err != nil {
		return nil, err
	}
	return plane, kube.Await(ctx, "the API server to be ready", cluster.ReadyTimeout, func(ctx context.Context) error {
		return core.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func writeCredentials(dir, server string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "accounts.key": accountsKey,
		"tokens.csv": []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return kube.WriteKubeconfig(filepath.Join(dir, kubeconfigFile), server, certificate, metav1.NamespaceDefault, token)
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(ctx context.Context, n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		defer func() { _ = listener.Close() }()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
