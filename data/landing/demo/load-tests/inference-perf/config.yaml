load:
  stages:
  - rate: 2
server:
  type: vllm
  model_name: demo/large
