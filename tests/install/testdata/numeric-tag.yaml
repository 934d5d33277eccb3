redisOperator: {imageTag: 20260101}
