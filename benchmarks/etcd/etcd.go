package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/turngate/turngate/benchmarks/internal/process"
)

// etcdStore is etcd, through its own client, which speaks gRPC.
type etcdStore struct {
	process.Server
	client  *clientv3.Client
	version string
}

func startEtcd(ctx context.Context, binary, dir string, port int) (etcdStore, error) {
	url, peer := fmt.Sprint("http://127.0.0.1:", port), fmt.Sprint("http://127.0.0.1:", port+1)
	cmd := exec.Command(binary, "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
		"--quota-backend-bytes", "8000000000") // The large jobs would fill the default of 2 GiB.
	cmd.Env = []string{}
	s, err := process.Start(ctx, cmd, filepath.Join(dir, "etcd.log"), url+"/health")
	if err != nil {
		return etcdStore{}, err
	}
	c, err := clientv3.New(clientv3.Config{Endpoints: []string{url}, Context: ctx})
	if err != nil {
		s.Stop()
		return etcdStore{}, err
	}
	status, err := c.Status(ctx, url)
	if err != nil {
		s.Stop()
		return etcdStore{}, err
	}
	return etcdStore{s, c, status.Version}, nil
}

func (e etcdStore) get(ctx context.Context, key string) (value []byte, version int64, _ error) {
	answer, err := e.client.Get(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	if len(answer.Kvs) == 0 {
		return nil, 0, fmt.Errorf("etcd has no key %s", key)
	}
	return answer.Kvs[0].Value, answer.Kvs[0].ModRevision, nil
}

func (e etcdStore) swap(ctx context.Context, key string, base int64, value []byte) (version int64, _ error) {
	answer, err := e.client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "=", base)).Then(clientv3.OpPut(key, string(value))).Commit()
	if err != nil {
		return 0, err
	}
	if !answer.Succeeded {
		return 0, errRefused
	}
	return answer.Header.Revision, nil
}
