"""The rules that a schema gives under `x-kubernetes-validations`, in the Common Expression Language."""
