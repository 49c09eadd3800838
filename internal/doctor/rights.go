package doctor

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// right is something that the plugin must be allowed to do with a resource of the Gateway API.
type right struct {
	resource, namespace, name string
	// verbs are separated by spaces.
	verbs string
}

// checkRights asks the API server what the controller, and so the plugin, may do. The reviews are not stored.
func (api *cluster) checkRights(ctx context.Context) {
	account := fmt.Sprintf("ServiceAccount %s/%s", api.controller.namespace, api.controller.account)
	answers, reported := map[right]bool{}, map[right]bool{}
	for _, need := range api.needs {
		inNamespace := right{need.resource, need.namespace, "", need.verbs}
		if reported[inNamespace] {
			continue
		}
		if len(reported) == maxRefusals {
			api.add(Unchecked, "rbac-missing", account, "after so many missing rights, doctor did not ask about the rest", "grant those, then run doctor again")
			return
		}
		var denied []string
		for verb := range strings.FieldsSeq(need.verbs) {
			allowed, err := api.allowed(ctx, right{need.resource, need.namespace, need.name, verb}, answers)
			if !api.readable("the permissions of "+account, err) {
				return
			}
			if !allowed {
				denied = append(denied, verb)
			}
		}
		if len(denied) == 0 {
			continue
		}
		reported[inNamespace] = true
		problem := fmt.Sprintf("it may not %s %s", strings.Join(denied, " or "), need.resource)
		if need.namespace != "" {
			problem += " in " + need.namespace
		}
		api.add(Error, "rbac-missing", account, problem, fmt.Sprintf("grant it that in the API group %s, as deploy/rbac.yaml does", gatewayv1.GroupName))
	}
}

// allowed asks about the whole cluster first, then the namespace, then the object, so that a wide grant costs one request.
func (api *cluster) allowed(ctx context.Context, need right, answers map[right]bool) (bool, error) {
	c := api.controller
	for _, asked := range []right{{need.resource, "", "", need.verbs}, {need.resource, need.namespace, "", need.verbs}, need} {
		if _, answered := answers[asked]; !answered {
			review, err := api.reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:   fmt.Sprintf("system:serviceaccount:%s:%s", c.namespace, c.account),
				Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + c.namespace},
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Group: gatewayv1.GroupName, Resource: asked.resource, Namespace: asked.namespace, Name: asked.name, Verb: asked.verbs,
				},
			}}, metav1.CreateOptions{})
			if err != nil {
				return false, err
			}
			answers[asked] = review.Status.Allowed
		}
		if answers[asked] {
			return true, nil
		}
	}
	return false, nil
}
