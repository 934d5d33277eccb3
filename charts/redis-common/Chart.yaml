apiVersion: v2
name: redis-common
description: The templates that the four instance charts share
type: library
version: 0.2.0
