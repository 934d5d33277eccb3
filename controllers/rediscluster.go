package controllers

import "context"

func tendCluster(_ context.Context, p *pass) error {
	p.hinder(stalled("NotSupported", "This version of the operator accepts a RedisCluster but does not run it"))
	return nil
}
