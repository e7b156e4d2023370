#include <boat/zoo/data/official_files.h>

namespace boat::zoo::official {

RemoteFolder mnist() {
  return {.name = "mnist",
          .hosts = {"https://ossci-datasets.s3.amazonaws.com/mnist/",
                    "https://storage.googleapis.com/cvdf-datasets/mnist/"},
          .files = {{"train-images-idx3-ubyte.gz", 9'912'422,
                     "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"},
                    {"train-labels-idx1-ubyte.gz", 28'881,
                     "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"},
                    {"t10k-images-idx3-ubyte.gz", 1'648'877,
                     "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"},
                    {"t10k-labels-idx1-ubyte.gz", 4'542,
                     "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"}}};
}

RemoteFolder kmnist() {
  return {.name = "kmnist",
          .hosts = {"http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
                    "https://huggingface.co/datasets/tanganke/kmnist/resolve/"
                    "c069cb84fc8b936f73c01c933a54fc57345a9c87/raw/"},
          .files = {{"train-images-idx3-ubyte.gz", 18'165'135,
                     "51467d22d8cc72929e2a028a0428f2086b092bb31cfb79c69cc0a90ce135fde4"},
                    {"train-labels-idx1-ubyte.gz", 29'497,
                     "e38f9ebcd0f3ebcdec7fc8eabdcdaef93bb0df8ea12bee65224341c8183d8e17"},
                    {"t10k-images-idx3-ubyte.gz", 3'041'136,
                     "edd7a857845ad6bb1d0ba43fe7e794d164fe2dce499a1694695a792adfac43c5"},
                    {"t10k-labels-idx1-ubyte.gz", 5'120,
                     "20bb9a0ef54c7db3efc55a92eef5582c109615df22683c380526788f98e42a1c"}}};
}

RemoteFolder svhn() {
  return {.name = "svhn",
          .hosts = {"http://ufldl.stanford.edu/housenumbers/"},
          .files = {{"train_32x32.mat", 182'040'794,
                     "435e94d69a87fde4fd4d7f3dd208dfc32cb6ae8af2240d066de1df7508d083b8"},
                    {"test_32x32.mat", 64'275'384,
                     "cdce80dfb2a2c4c6160906d0bd7c68ec5a99d7ca4831afa54f09182025b6a75b"}}};
}

RemoteFolder cifar10() {
  return {.name = "cifar10",
          .hosts = {"https://www.cs.toronto.edu/~kriz/"},
          .files = {{"cifar-10-binary.tar.gz", 170'052'171,
                     "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}}};
}

RemoteFolder cub() {
  return {.name = "cub",
          .hosts = {"https://data.caltech.edu/records/65de6-vp158/files/",
                    "https://s3.amazonaws.com/fast-ai-imageclas/"},
          .files = {{"CUB_200_2011.tgz", 1'150'585'339,
                     "0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081"}}};
}

RemoteFolder shortest_paths() {
  return {.name = "shortest-path",
          .hosts = {"https://raw.githubusercontent.com/azreasoners/cl-ste/"
                    "4f002c6527b7581a96824feb04353a6149248ef2/data/"},
          .files = {{"shortestPath.data", 61'477,
                     "df8a096e4899cb98e743cfdbbedffdefb78d33dcf21a30cc8924c184860f8d54"}}};
}

RemoteFolder resnet18() {
  return {.name = "resnet18.a1_in1k",
          .hosts = {"https://huggingface.co/timm/resnet18.a1_in1k/resolve/"
                    "491b427b45c94c7fb0e78b5474cc919aff584bbf/"},
          .files = {{"model.safetensors", 46'807'446,
                     "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"}}};
}

}  // namespace boat::zoo::official
