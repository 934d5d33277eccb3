apiVersion: v2
name: old-release
description: Stands in for a release of an Opstree chart that has no password
version: 0.17.0
