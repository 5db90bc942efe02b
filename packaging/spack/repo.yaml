repo:
  namespace: gputap
