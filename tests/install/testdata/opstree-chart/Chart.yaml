apiVersion: v2
name: redis-operator
description: Stands in for the Opstree operator's chart.
version: 0.19.0
