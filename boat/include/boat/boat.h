#pragma once

// All that training a model with binary parameters needs.

#include <boat/autocast.h>
#include <boat/binarize.h>
#include <boat/binary_parameter.h>
#include <boat/bop.h>
#include <boat/diagnosis.h>
#include <boat/flip_rule.h>
#include <boat/layers.h>
#include <boat/optimizer.h>
#include <boat/pack.h>
#include <boat/packed.h>
#include <boat/sign.h>
#include <boat/state_dict.h>
