// Package controlplane runs a real etcd and kube-apiserver on loopback.
package controlplane

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/trueweight/trueweight/internal/cluster/embedded/process"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kube"
)

// ServiceRange holds the cluster's Service addresses.
const ServiceRange = "10.96.0.0/16"

const (
	startTimeout  = 3 * time.Minute
	tokenLifetime = 7 * 24 * time.Hour
)

// ControlPlane is a running API server with RBAC turned on.
type ControlPlane struct {
	// Client and the file Kubeconfig have every right.
	Client     *kube.Client
	Kubeconfig string

	dir         string
	server      string
	certificate []byte
}

// Start adds etcd and the API server to the group, with their files in dir, and waits until they are ready.
func Start(ctx context.Context, group *process.Group, installed programs.Set, dir string) (*ControlPlane, error) {
	ctx, cancel := group.Watch(ctx)
	defer cancel()
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return nil, err
	}
	etcdURL, peerURL := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	err = group.Start(process.Spec{Name: programs.EtcdName, Path: installed[programs.EtcdName].Path, Args: []string{
		"--data-dir=" + filepath.Join(dir, "etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL, "--listen-peer-urls=" + peerURL,
	}})
	if err != nil {
		return nil, err
	}

	plane := &ControlPlane{dir: dir, server: "https://127.0.0.1:" + ports[2]}
	if err := plane.writeCredentials(); err != nil {
		return nil, fmt.Errorf("write the cluster's credentials: %w", err)
	}
	err = group.Start(process.Spec{Name: programs.APIServerName, Path: installed[programs.APIServerName].Path, Dir: dir, Args: []string{
		"--etcd-servers=" + etcdURL, "--bind-address=127.0.0.1", "--secure-port=" + ports[2],
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=" + plane.server, "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-cluster-ip-range=" + ServiceRange,
		// Nothing reaches the API server through its Service, and Pods mount no token.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount",
		"--enable-priority-and-fairness=false",
	}, Env: []string{"GOGC=400"}}) // Large CRDs make it spend much of its start collecting garbage.
	if err != nil {
		return nil, err
	}

	if plane.Client, err = kube.Connect(plane.Kubeconfig, ""); err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfig(plane.Client.Config)
	if err != nil {
		return nil, err
	}
	return plane, kube.Await(ctx, "the API server to be ready", startTimeout, func(ctx context.Context) error {
		return core.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// KubeconfigFor writes a kubeconfig with the rights of a ServiceAccount, and returns its path.
func (p *ControlPlane) KubeconfigFor(ctx context.Context, namespace, name string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	if err := p.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("get a token for ServiceAccount %s/%s: %w", namespace, name, err)
	}
	return p.writeKubeconfig(namespace+"_"+name, namespace, request.Status.Token)
}

func (p *ControlPlane) writeCredentials() error {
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
		if err := os.WriteFile(filepath.Join(p.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	p.certificate = certificate
	p.Kubeconfig, err = p.writeKubeconfig("admin", metav1.NamespaceDefault, token)
	return err
}

func (p *ControlPlane) writeKubeconfig(user, namespace, token string) (string, error) {
	const name = "trueweight"
	path := filepath.Join(p.dir, user+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.server, CertificateAuthorityData: p.certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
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
